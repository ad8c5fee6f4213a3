import matplotlib.pyplot as plt


def plot_data(X, y):
    plt.scatter(X[y == 1, 0], X[y == 1, 1], marker="+", label="Admitted")
    plt.scatter(X[y == 0, 0], X[y == 0, 1], marker="o", label="Not admitted")
    plt.legend()
