site_name: consensac
site_dir: build/site
strict: true
use_directory_urls: false  # so that the site also opens from the disk
hooks: [tools/docs_front_page.py]
watch: [README.md, src]

theme:
  name: readthedocs
  highlightjs: false  # it would load from the network
  navigation_depth: 2

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - def_list
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 2}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [tools/docs_reference.py]
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            line_length: 80
            show_bases: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true

nav:
  - Overview: index.md
  - introduction.md
  - gallery.md
  - Fitting:
      - fitting.md
      - verdicts.md
      - cameras.md
      - odometry.md
      - transforms.md
      - shapes.md
      - scans.md
      - regression.md
      - curves.md
      - multiple.md
      - own-models.md
  - Methods:
      - methods.md
      - comparing.md
      - hough.md
      - ng-ransac.md
      - ng-dsac.md
  - Pipelines:
      - images.md
      - batches.md
      - migrating.md
      - commands.md
      - files.md
  - About:
      - limits.md
      - benchmarks.md
      - architecture.md
  - API reference:
      - reference/consensac.md
      - reference/models.md
      - reference/parts.md
      - reference/hough.md
      - reference/vision.md
      - reference/experiments.md
      - reference/learned.md
      - reference/compat.md
      - reference/io.md
