tenant: shop
tier: gold
topics: [placed, shipped]
