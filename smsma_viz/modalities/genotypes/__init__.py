"""Genotypes, reduced to LD blocks."""
