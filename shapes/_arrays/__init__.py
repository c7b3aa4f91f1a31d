"""The door: all that is known about other libraries' arrays.

`door` has the functions, `lookup` finds a value's kind by its type, and `kind` says what a kind can do. Each other
module is one family of kinds.
"""
