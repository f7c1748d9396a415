"""Camera re-localization by NG-DSAC: a network learns which point of one scene each image patch shows."""
