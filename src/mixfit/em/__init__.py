"""One pass, one loop, and the methods that differ in how they take a step."""
