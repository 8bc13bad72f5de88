"""Sample requests for each tool, from which the offline model learns what it is for."""

STATUS = (
    "Is the VPN down?",
    "Check the status of the email server",
    "Are there any outages right now?",
    "Is the wifi working today?",
    "Are all systems up and running?",
    "Is printing available again?",
    "Le VPN est-il en panne ?",
    "Vérifiez l'état de la messagerie",
    "Y a-t-il une panne en cours ?",
    "Est-ce que le wifi fonctionne aujourd'hui ?",
    "Quel est le statut des systèmes ?",
    "L'intranet est-il de nouveau disponible ?",
)

LIST = (
    "Show my incidents",
    "List the tickets I have opened",
    "Has my incident been resolved?",
    "Any news on my ticket?",
    "What is the status of the problem I reported?",
    "Affichez mes incidents",
    "Listez les tickets que j'ai ouverts",
    "Mon incident est-il résolu ?",
    "Où en est mon ticket ?",
    "Des nouvelles du problème que j'ai signalé ?",
)

OPEN = (
    "Open an incident",
    "Open an incident, my laptop won't start",
    "Create a ticket: the VPN drops every few minutes",
    "I want to report a problem, the printer jams",
    "Please log an urgent issue, nobody can send email",
    "Raise a high priority ticket, my account is locked",
    "My screen is broken",
    "Ouvrez un incident",
    "Ouvrez un incident, mon ordinateur ne démarre plus",
    "Créez un ticket : le VPN se coupe sans arrêt",
    "Je veux signaler un problème, l'imprimante est bloquée",
    "Signalez une panne, le réseau est coupé",
    "Déclarez une panne urgente, personne ne reçoit ses mails",
    "Enregistrez un ticket en priorité haute, mon compte est bloqué",
    "Mon écran est cassé",
)
