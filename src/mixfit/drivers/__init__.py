"""How families are fitted. A driver works on the parameters of many copies of one at once."""
