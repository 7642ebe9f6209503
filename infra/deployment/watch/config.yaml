# An example, to be replaced in an overlay. A source has the name and the hint secret that the webhook knows.
sources:
  - name: resources
    kubernetes:
      namespace: pulsync
      hintSecretFile: /etc/pulsync/hints/secret
