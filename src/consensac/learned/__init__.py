"""Neural-guided sampling: NG-RANSAC and NG-DSAC (Brachmann and Rother, ICCV 2019)."""
