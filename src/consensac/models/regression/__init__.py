"""Responses that are predicted from features."""
