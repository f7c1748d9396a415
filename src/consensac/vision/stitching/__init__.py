"""Panoramas and flat mosaics from images in any order."""
