"""Genotype calls at two bits each, and the block means made from them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from smsma_viz.core.compiled import compiled, inner
from smsma_viz.core.packed import PER_WORD, Digits, Packed, pack
from smsma_viz.modalities.genotypes.ld_pairs import count_bits

WORD = 64
MISSING = 3  # both bits
WORDS_AT_ONCE = 2**17
BITS_AS_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)
GATHERS_BITS = np.uint64(0x0102040810204080)  # times eight bytes of 0 or 1, it leaves them as the top byte's bits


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
        bits = np.empty((n_snps, 2, -(-n_people // WORD)), np.uint64)
        flags = np.zeros((2, bits.shape[2] * WORD), np.uint8)
        _pack(np.ascontiguousarray(copies), flags, flags.view(np.uint64), bits.view(np.uint8))
        return cls(bits, n_people)

    @classmethod
    def absent(cls, n_snps: int, n_people: int) -> Self:
        return cls(np.repeat(cls.pack(np.full((1, n_people), -1, np.int8)).bits, n_snps, axis=0), n_people)

    def __getitem__(self, snps: np.ndarray | slice) -> Self:
        return type(self)(self.bits[snps], self.n_people)

    def tally(self) -> np.ndarray:
        """How many people have 0, 1 and 2 copies: 3 x SNPs."""
        tally = np.empty((3, len(self.bits)), np.int32)
        _count(self.bits, self.n_people, tally)
        return tally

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
        rows = np.arange(len(self.bits))[snps]
        for part in np.array_split(rows, 1 + len(rows) * len(everyone) // WORDS_AT_ONCE):
            self.bits[part, 1] ^= ~self.bits[part, 0] & everyone

    def copies(self, fill: np.ndarray) -> np.ndarray:
        """SNPs x people, float32, with `fill` for a SNP's missing calls."""
        copies, unpacked = np.empty((len(self.bits), self.n_people), np.float32), self._room()
        _unpack(self.bits.view(np.uint8), fill.astype(np.float32), copies, unpacked, unpacked.view(np.uint8))
        return copies

    def block_means(self, block: np.ndarray, fill: np.ndarray) -> Packed:
        """Blocks x people: mean copies over each block's SNPs. `fill`, for missing calls, is whole or a half."""
        sizes, order = np.bincount(block), np.argsort(block, kind="stable")
        per_copy = np.where(np.bincount(block, fill % 1) > 0, 2, 1).astype(np.uint32)
        means, unpacked = Packed.empty(2 * sizes * per_copy, sizes * per_copy, self.n_people), self._room()
        fillers, ends = np.rint(fill * per_copy[block]).astype(np.uint32), np.r_[0, np.cumsum(sizes)]
        bits = self.bits.view(np.uint8)
        _sum_blocks(
            bits, self.n_people, order, ends, per_copy, fillers, means.digits, unpacked, unpacked.view(np.uint8)
        )
        return means

    def _room(self) -> np.ndarray:
        return np.empty(self.bits.shape[2] * WORD // 8, np.uint64)


@compiled()
def _pack(copies: np.ndarray, flags: np.ndarray, eights: np.ndarray, bits: np.ndarray) -> None:
    """`eights` is `flags`, viewed eight bytes at a time."""
    for snp in range(len(copies)):
        for person in range(copies.shape[1]):
            call = copies[snp, person]
            flags[0, person], flags[1, person] = (call == 1) | (call < 0), (call == 2) | (call < 0)
        for plane in range(2):
            for byte in range(bits.shape[2]):
                bits[snp, plane, byte] = eights[plane, byte] * GATHERS_BITS >> np.uint64(WORD - 8)


@compiled()
def _count(bits: np.ndarray, n_people: int, tally: np.ndarray) -> None:
    for snp in range(len(bits)):
        one = two = missing = 0
        for word in range(bits.shape[2]):
            first, second = bits[snp, 0, word], bits[snp, 1, word]
            one, two, missing = one + count_bits(first), two + count_bits(second), missing + count_bits(first & second)
        tally[0, snp], tally[1, snp], tally[2, snp] = n_people - one - two + missing, one - missing, two - missing


@inner(forceinline=True, _nrt=False)
def _as_bytes(bits: np.ndarray, snp: int, unpacked: np.ndarray) -> None:
    """A byte for each call. Unpacking by table, and then working on whole rows, lets the loops use vectors."""
    for byte in range(len(unpacked)):
        unpacked[byte] = BITS_AS_BYTES[bits[snp, 0, byte]] | BITS_AS_BYTES[bits[snp, 1, byte]] << np.uint64(1)


@compiled()
def _unpack(bits: np.ndarray, fill: np.ndarray, out: np.ndarray, unpacked: np.ndarray, copies: np.ndarray) -> None:
    """`copies` is `unpacked`, viewed as bytes."""
    for snp in range(len(bits)):
        _as_bytes(bits, snp, unpacked)
        filler = fill[snp]
        for person in range(out.shape[1]):
            out[snp, person] = filler if copies[person] == MISSING else np.float32(copies[person])


@compiled()
def _sum_blocks(
    bits: np.ndarray,
    n_people: int,
    order: np.ndarray,
    ends: np.ndarray,
    per_copy: np.ndarray,
    fillers: np.ndarray,
    digits: Digits,
    unpacked: np.ndarray,
    copies: np.ndarray,
) -> None:
    sums = np.zeros(PER_WORD * digits.words.shape[1], np.uint32)
    for block in range(len(per_copy)):
        for person in range(n_people):
            sums[person] = 0
        for place in range(ends[block], ends[block + 1]):
            _as_bytes(bits, order[place], unpacked)
            filler, factor = fillers[order[place]], per_copy[block]
            for person in range(n_people):
                sums[person] += filler if copies[person] == MISSING else np.uint32(factor * copies[person])
        pack(sums, digits, block)
