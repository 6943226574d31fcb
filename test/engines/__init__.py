"""Tests with real Spark and Flink, which Maven downloads."""
