apiVersion: v1alpha1
kind: NetworkRuleConfig
name: apid
portSelector:
  ports: [50000, 50001-50002]
  protocol: tcp
ingress:
  - { subnet: 0.0.0.0/0, except: 10.0.0.0/8 }
