import matplotlib.pyplot as plt


def plot_losses(history: dict[str, list[float]]) -> None:
    """Draw history["training"] and history["validation"] against the epoch, counted from 1.

    Put both curves on the same axes, with a legend.
    """
    # BEGIN SOLUTION
    for name, losses in history.items():
        plt.plot(range(1, len(losses) + 1), losses, label=name)
    plt.legend()
    # END SOLUTION
