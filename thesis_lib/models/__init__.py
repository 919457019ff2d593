"""Estimators. They know nothing of files, folds or figures."""
