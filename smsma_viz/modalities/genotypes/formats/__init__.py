"""Genotype files of every format, read as chunks of allele counts."""
