"""Horizon lines by NG-DSAC: a network predicts points on the horizon and their sampling weights."""
