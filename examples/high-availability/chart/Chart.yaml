apiVersion: v2
name: approver
version: 1.0.0
description: A controller with one replica, and no values for more
