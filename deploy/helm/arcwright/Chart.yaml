apiVersion: v2
name: arcwright
description: Learns Bayesian networks from tables, and serves predictions from them
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
