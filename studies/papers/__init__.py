"""The reports of the asymmetric lasso, model selection and oracle inequality studies."""
