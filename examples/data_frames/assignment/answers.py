"""Provided: how the grader reads a variable of your notebook."""

from rides import busiest_station


def busiest() -> object:
    return busiest_station
