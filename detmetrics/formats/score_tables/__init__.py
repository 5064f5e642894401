"""Tables of true and predicted values, for the general scores."""
