apiVersion: v2
name: yukta
description: A workflow server for Kubernetes that stays fair, bounded and up under overload
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
keywords: [workflow, scheduler, operator]
annotations:
  artifacthub.io/license: Apache-2.0
