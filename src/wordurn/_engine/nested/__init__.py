"""Urns that nest: a Dirichlet whose mean is another, with both integrated out.

A draw from a child either *repeats* an earlier one, or opens a *table*, which is a fresh draw from
its parent (Teh et al., 2006). So only tables count above. The lowest urns are the documents' own.
"""
