from sigmoid import sigmoid


def predict(theta, X):
    return sigmoid(X @ theta) >= 0.5
