"""A class of students: roster, policy, overrides, manual grades and gradebooks."""
