"""consensac behind the interfaces of other libraries."""
