"""The store and its connection: commands going in, observables coming out, and the journal."""
