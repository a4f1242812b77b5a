"""Which factors matter: effects, ANOVA and Sobol indices."""
