repo:
  namespace: rankhop
