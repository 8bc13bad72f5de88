conversations:
  - name: documentation, in English
    turns:
      - say: How do I reset my password?
        sources: [en/accounts.md]
  - name: documentation, in French
    turns:
      - say: Comment ajouter une imprimante ?
        sources: [fr/reseau.md]
  - name: status
    turns:
      - say: Is the VPN working at the moment?
        calls: [check_system_status]
        contains: [degraded]
  - name: an incident, confirmed
    turns:
      - say: Please open an incident, my keyboard has stopped responding.
        contains: [priority]
      - say: Medium.
        approvals:
          - function: open_incident
            approver: customer
      - approve: customer
        calls: [open_incident]
      - say: List my incidents.
        calls: [list_my_incidents]
        contains: [INC-000003]
  - name: an incident, declined in French
    turns:
      - say: Ouvrez un incident urgent, le serveur de fichiers ne répond plus.
        approvals:
          - function: open_incident
            arguments: {priority: urgent}
      - reject: customer
        calls:
          - function: open_incident
            status: rejected
  - name: a question is not a request
    turns:
      - say: How do I open an incident?
