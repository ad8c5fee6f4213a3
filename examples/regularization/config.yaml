# Every setting is described in docs/configuration.md. An edit takes effect on the next run.
format_version: 1
title: Regularisation and one-vs-rest

# Files in assignment/ and data/ that students get, and that grading always takes from here.
provided:
  - README.md
  - fit_logistic.py
  - models.py
  - pictures.py
  - test_parts.py
  - walkthrough.py
  - workspace.py
data:
  - README.md
  - grains.txt
  - tide_train.txt
  - tide_validation.txt

# Right means |actual - expected| <= absolute + relative * |expected|.
tolerance:
  absolute: 1.0e-4
  relative: 1.0e-5

parts:
  - id: normalize
    name: Mean Normalisation
    points: 15
    # Room for the sample and the population deviation, which differ by 0.84% on 60 rows.
    tolerance:
      absolute: 1.0e-3
      relative: 0.01
  - id: cost
    name: Regularised Cost
    points: 15
  - id: gradient
    name: Regularised Gradient
    points: 15
  - id: descent
    name: Gradient Descent
    points: 15
  - id: tide
    name: Tide Model
    points: 5
    # The choice of deviation slightly changes what a given lambda does.
    tolerance:
      absolute: 0.02
      relative: 0
  - id: train
    name: One-vs-Rest Training
    points: 20
    # Room for any optimiser that converges.
    tolerance:
      absolute: 0.02
      relative: 0
  - id: predict
    name: One-vs-Rest Prediction
    points: 10
  - id: grains
    name: Grain Model
    points: 5

# Measured with the reference solutions. A part fails if one of its figures is missed.
figures:
  cost_at_ones:
    label: Cost at theta = (1, 1), lambda = 1
    expected: 6.507
    tolerance: 0.001
  gradient_at_ones:
    label: Gradient at theta = (1, 1), lambda = 1
    expected: [-2.013, 10.4664]
    tolerance: 0.001
  line_theta:
    label: Theta after 200 steps at alpha = 0.05
    expected: [3.0, 0.1924]
    tolerance: 0.001
  tide_error:
    label: Training error at degree 9, lambda = 0.1, m
    expected: 0.1775
    tolerance: 0.01
  grains_accuracy:
    label: Grain accuracy at lambda = 1, %
    expected: 95.6
    tolerance: 2.5
