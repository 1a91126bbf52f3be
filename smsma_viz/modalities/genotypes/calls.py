"""Genotype calls at two bits each, and the block means made from them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from smsma_viz.core.compiled import compiled

WORD = 64
WORDS_AT_ONCE = 2**17
BITS_AS_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)


@dataclass(frozen=True, eq=False)
class Calls:
    """Copies of one allele, SNPs by people, as two planes of bits.

    `bits` is uint64, SNPs x 2 x words. One copy sets a person's bit in the first plane, two copies in the second,
    and a missing call in both. The bits past the last person are 0.
    """

    bits: np.ndarray
    n_people: int

    @classmethod
    def pack(cls, copies: np.ndarray) -> Self:
        """From SNPs x people of int8, negative where missing."""
        n_snps, n_people = copies.shape
        padded = np.zeros((n_snps, -(-n_people // WORD) * WORD), np.uint8)
        padded[:, :n_people] = copies.view(np.uint8)
        planes = [(padded == 1) | (padded > 2), padded >= 2]
        words = [np.packbits(plane, bitorder="little").view(np.uint64) for plane in planes]
        return cls(np.stack([plane.reshape(n_snps, padded.shape[1] // WORD) for plane in words], axis=1), n_people)

    @classmethod
    def absent(cls, n_snps: int, n_people: int) -> Self:
        return cls(np.repeat(cls.pack(np.full((1, n_people), -1, np.int8)).bits, n_snps, axis=0), n_people)

    def __getitem__(self, snps: np.ndarray | slice) -> Self:
        return type(self)(self.bits[snps], self.n_people)

    def tally(self) -> np.ndarray:
        """How many people have 0, 1 and 2 copies: 3 x SNPs."""
        first, second = self.bits[:, 0], self.bits[:, 1]
        one, two, missing = (
            np.einsum("sw->s", np.bitwise_count(plane), dtype=np.int32)
            for plane in (first & ~second, second & ~first, first & second)
        )
        return np.stack([self.n_people - one - two - missing, one, two])

    def frequencies(self) -> np.ndarray:
        """Of the counted allele; NaN for a SNP with no call."""
        none, one, two = self.tally()
        with np.errstate(invalid="ignore"):
            return (one + 2 * two) / (2 * (none + one + two))

    def missing_by_person(self) -> np.ndarray:
        counts = np.zeros(self.bits.shape[2] * WORD, np.int32)
        for part in np.array_split(self.bits, 1 + self.bits.size // WORDS_AT_ONCE):
            missing = (part[:, 0] & part[:, 1]).view(np.uint8)
            counts += np.unpackbits(missing, axis=1, bitorder="little").sum(axis=0, dtype=np.int32)
        return counts[: self.n_people]

    def count_other_allele(self, snps: np.ndarray) -> None:
        """Exchange 0 and 2 copies at these SNPs, in place."""
        everyone = self.absent(1, self.n_people).bits[0, 0]
        self.bits[snps, 1] ^= ~self.bits[snps, 0] & everyone

    def block_means(self, block: np.ndarray, fill: np.ndarray) -> np.ndarray:
        """Mean copies over each block's SNPs, with `fill` for a SNP's missing calls: float32, blocks x people."""
        sizes = np.bincount(block)
        means = np.zeros((len(sizes), self.n_people), np.float32)
        bits = self.bits.view(np.uint8)
        unpacked = np.empty((2, bits.shape[2]), np.uint64)
        _add_to_blocks(bits, block.astype(np.int32), fill.astype(np.float32), means, unpacked, *unpacked.view(np.uint8))
        means /= sizes.astype(np.float32)[:, None]
        return means


@compiled()
def _add_to_blocks(
    bits: np.ndarray,
    block: np.ndarray,
    fill: np.ndarray,
    sums: np.ndarray,
    unpacked: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
) -> None:
    """Unpacking the bytes of `bits` by table, and then adding whole rows, lets both loops use vectors.

    `first` and `second` are the rows of `unpacked`, viewed as bytes.
    """
    for snp in range(len(bits)):
        for byte in range(bits.shape[2]):
            unpacked[0, byte], unpacked[1, byte] = BITS_AS_BYTES[bits[snp, 0, byte]], BITS_AS_BYTES[bits[snp, 1, byte]]
        row, filler = block[snp], fill[snp]
        for person in range(sums.shape[1]):
            copies = first[person] + 2 * second[person]
            sums[row, person] += filler if copies == 3 else np.float32(copies)
