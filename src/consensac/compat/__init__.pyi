from .sklearn import RANSACRegressor as RANSACRegressor
