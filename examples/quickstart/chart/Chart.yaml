apiVersion: v2
name: shop
version: 1.0.0
description: A chart that leaves gaps, and has no values to fill them
