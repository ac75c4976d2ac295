"""The store: commands going in and observables coming out. No JSON keys or toolkits."""
