"""Forecasts the temperature from its own past. It stands apart from the model, and no budget depends on it."""

from heatsoak_agent.forecast.forecaster import HORIZONS_S, Forecaster

__all__ = ["HORIZONS_S", "Forecaster"]
