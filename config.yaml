# Every setting is described in docs/configuration.md. An edit takes effect on the next run.
format_version: 1
title: Logistic regression

# Files in assignment/ and data/ that students get, and that grading always takes from here.
provided:
  - README.md
  - ex2.py
  - ex2_reg.py
  - fit.py
  - map_feature.py
  - models.py
  - pictures.py
  - plot_decision_boundary.py
  - test_parts.py
  - workspace.py
data:
  - README.md
  - ex2data1.txt
  - ex2data2.txt

# Right means |actual - expected| <= absolute + relative * |expected|.
# This leaves room for an epsilon of 1e-5 inside a logarithm.
tolerance:
  absolute: 5.0e-4
  relative: 1.0e-4

parts:
  - id: plot_data
    name: Plot Data
    points: 10
    partial_credit:
      changes_input: 2/3
  - id: sigmoid
    name: Sigmoid Function
    points: 5
    partial_credit:
      changes_input: 2/3
    tolerance:
      absolute: 1.0e-4
      relative: 0
  - id: cost
    name: Logistic Regression Cost
    points: 20
    partial_credit:
      changes_input: 2/3
  - id: gradient
    name: Logistic Regression Gradient
    points: 20
    partial_credit:
      changes_input: 2/3
  - id: predict
    name: Predict
    points: 5
    partial_credit:
      changes_input: 2/3
  - id: admissions
    name: Admissions Model
    points: 5
  - id: cost_reg
    name: Regularized Logistic Regression Cost
    points: 15
    partial_credit:
      changes_input: 2/3
      # intercept_penalised: 2/3
  - id: gradient_reg
    name: Regularized Logistic Regression Gradient
    points: 15
    partial_credit:
      changes_input: 2/3
  - id: microchips
    name: Microchip Model
    points: 5

# The course's published figures. A part fails if one of its figures is missed.
figures:
  cost_at_zero:
    label: Cost at theta = 0
    expected: 0.693
    tolerance: 0.001
  gradient_at_zero:
    label: Gradient at theta = 0
    expected: [-0.1000, -12.0092, -11.2628]
    tolerance: 0.002
  cost_at_test:
    label: Cost at theta = (-24, 0.2, 0.2)
    expected: 0.218
    tolerance: 0.001
  gradient_at_test:
    label: Gradient at theta = (-24, 0.2, 0.2)
    expected: [0.043, 2.566, 2.647]
    tolerance: 0.005
  optimum_cost:
    label: Cost at the optimum
    expected: 0.203
    tolerance: 0.001
  optimum_theta:
    label: Theta at the optimum
    expected: [-25.161, 0.206, 0.201]
    tolerance: 0.1
  admission_probability:
    label: Probability for scores 45 and 85
    expected: 0.775
    tolerance: 0.002
  admissions_accuracy:
    label: Admissions accuracy, %
    expected: 89.0
    tolerance: 0.1
  cost_reg_at_zero:
    label: Cost at theta = 0, lambda = 1
    expected: 0.693
    tolerance: 0.001
  gradient_reg_at_zero:
    label: Gradient at theta = 0, lambda = 1
    expected: [0.0085, 0.0188, 0.0001, 0.0503, 0.0115]
    tolerance: 0.0002
  cost_reg_at_one:
    label: Cost at theta = 1, lambda = 10
    expected: 3.16
    tolerance: 0.025
  gradient_reg_at_one:
    label: Gradient at theta = 1, lambda = 10
    expected: [0.3460, 0.1614, 0.1948, 0.2269, 0.0922]
    tolerance: 0.0002
  microchips_accuracy:
    label: Microchip accuracy at lambda = 1, %
    expected: 83.1
    tolerance: 0.1

limits:
  cpu_seconds: 5
  total_cpu_seconds: 12
  wall_seconds: 300
  memory_mb: 512
  disk_mb: 32

# late:
#   deadline: 2031-03-04 23:59
#   timezone: America/New_York
#   grace: 15 min
#   per_day: 10%
#   max_penalty: 50%
