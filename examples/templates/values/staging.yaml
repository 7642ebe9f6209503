tenant: shop-staging
topics: [placed]
