"""NG-RANSAC for epipolar geometry: networks that say which matches to sample, and their training."""
