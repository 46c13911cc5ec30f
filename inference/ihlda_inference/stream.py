"""Random numbers for compiled code: xoshiro256+ (Blackman and Vigna), whose whole state is four words."""

import math

import numpy as np

from ihlda_inference.jit.compiling import compiled, inline, routine

Stream = np.ndarray


def new_stream(seed: int | np.random.SeedSequence) -> Stream:
    sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    return sequence.generate_state(4, np.uint64)


@inline
def uniform(stream: Stream) -> float:
    """Uniform on the open interval (0, 1)."""
    s0, s1, s2, s3 = stream[0], stream[1], stream[2], stream[3]
    bits = np.int64(np.add(s0, s3) >> np.uint64(12))
    s2, s3 = s2 ^ s0, s3 ^ s1
    stream[0] = s0 ^ s3
    stream[1] = s1 ^ s2
    stream[2] = s2 ^ (s1 << np.uint64(17))
    stream[3] = (s3 << np.uint64(45)) | (s3 >> np.uint64(19))
    return (bits + 0.5) * 2.0**-52


@inline
def integer(stream: Stream, bound: int) -> int:
    """Uniform on 0, …, bound − 1."""
    return int(uniform(stream) * bound)


@compiled
def draw_seed(stream: Stream) -> int:
    """A seed for another generator, so that this stream is a chain's only source of randomness."""
    return integer(stream, 2**52)


@inline
def gumbel(stream: Stream) -> float:
    return -math.log(-math.log(uniform(stream)))


@routine
def normal(stream: Stream) -> float:
    return math.sqrt(-2 * math.log(uniform(stream))) * math.cos(2 * math.pi * uniform(stream))


@routine
def log_gamma_variate(stream: Stream, shape: float) -> float:
    """The log of a Gamma(shape, 1) draw, right for tiny shapes: Gamma(a) = Gamma(a + 1) · U^(1/a)."""
    boost = math.log(uniform(stream)) / shape
    scale = shape + 2 / 3  # Marsaglia and Tsang's rejection sampler, for shape + 1
    while True:
        z = normal(stream)
        root = 1 + z / math.sqrt(9 * scale)
        if root > 0:
            cube = root * root * root
            if math.log(uniform(stream)) < z * z / 2 + scale * (1 - cube + math.log(cube)):
                return math.log(scale * cube) + boost


@routine
def shuffle(stream: Stream, values: np.ndarray) -> None:
    for last in range(len(values) - 1, 0, -1):
        other = integer(stream, last + 1)
        values[last], values[other] = values[other], values[last]
