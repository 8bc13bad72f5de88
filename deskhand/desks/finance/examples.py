"""Sample requests for each tool, from which the offline model learns what it is for."""

LIST = (
    "Show my expense reports",
    "Has my expense claim been approved?",
    "What is the status of my reimbursement?",
    "List the expenses I have submitted",
    "Have I been paid back for my last claim?",
    "Affichez mes notes de frais",
    "Ma note de frais a-t-elle été validée ?",
    "Où en est mon remboursement ?",
    "Listez les dépenses que j'ai déclarées",
    "Quel est le statut de mes frais en attente ?",
)

SUBMIT = (
    "Submit an expense report",
    "Submit an expense report for 45 euros, taxi to the airport",
    "I want to claim 120 euros for a hotel night",
    "Please reimburse me 32.50 for lunch with a client",
    "File an expense of €18 for office supplies",
    "Expense my train ticket, 74 euros",
    "Log a new claim for what I paid yesterday",
    "Je veux soumettre une note de frais",
    "Soumettez une note de frais de 45 euros, taxi pour l'aéroport",
    "Je veux déclarer 120 euros pour une nuit d'hôtel",
    "Merci de me rembourser 32,50 € pour un déjeuner client",
    "Enregistrez une dépense de 18 € en fournitures",
    "Passez mon billet de train en frais, 74 euros",
    "Je souhaite déposer une note de frais pour mon achat d'hier",
)
