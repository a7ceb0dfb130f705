version: 1
a: 1
