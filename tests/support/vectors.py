"""The vector back ends."""

from tests.support.session import Error

BACK_ENDS = ["portable", "sse4.2", "avx2", "avx512", "neon"]


def accepted_back_ends(db):
    """Those that this CPU can run. The last of them stays chosen."""
    return [name for name in BACK_ENDS if not isinstance(db.ask("CONFIG SET signin.vector", name), Error)]
