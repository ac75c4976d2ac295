"""Speaking ACP with no I/O. Live, fed, replayed and played-back sessions all run this code."""
