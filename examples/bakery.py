"""How many loaves should a bakery bake, when yesterday's sell at half price and then go stale?"""

from math import comb

import surefoot as sf

PRICE, COST, CUSTOMERS = 4.0, 1.5, 12


def outcomes(stale, baked):
    for demand in range(CUSTOMERS + 1):
        chance = comb(CUSTOMERS, demand) / 2**CUSTOMERS
        fresh_sold = min(baked, demand)
        stale_sold = min(stale, demand - fresh_sold)
        yield chance, baked - fresh_sold, PRICE * (fresh_sold + stale_sold / 2) - COST * baked


bakery = sf.from_function(outcomes, start=0, actions=range(CUSTOMERS + 1))
best = sf.solve(bakery, average=True)
print(best)
print(sf.compare(bakery, best, lambda stale: 6, average=True))
