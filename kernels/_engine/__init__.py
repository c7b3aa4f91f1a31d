"""The one engine behind every public function. It trusts its callers: arguments are checked before they get here.

A move has two sides. The *whole* holds rows in which the pieces are woven together; each *piece* holds one of them:

    whole   r0 g0 b0 | r1 g1 b1 | r2 g2 b2        piece 0   r0 r1 r2
                                            <->   piece 1   g0 g1 g2
                                                  piece 2   b0 b1 b2

Unpack goes from left to right and pack *joins* from right to left. Split and concat have pieces of unequal width, and
a transposition is a batch of such moves. Imports run one way: runtime -> codegen -> plan.
"""
