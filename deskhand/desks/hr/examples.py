"""Sample requests for each tool, from which the offline model learns what it is for."""

BALANCE = (
    "How many vacation days do I have left?",
    "Show my leave balance",
    "How much holiday can I still take?",
    "Check my remaining PTO",
    "What time off have I booked?",
    "Has my leave request been approved?",
    "Combien de jours de congé me reste-t-il ?",
    "Quel est mon solde de congés ?",
    "Affichez mon compteur de vacances",
    "J'ai encore combien de jours à poser ?",
    "Quels congés ai-je déjà pris ?",
    "Où en est ma demande de congé ?",
)

REQUEST = (
    "Book time off",
    "Request leave from 3 March to 7 March",
    "I'd like to take time off from 2031-07-14 to 2031-07-25",
    "Book my vacation for 10 to 14 August",
    "Put me down for a day off tomorrow",
    "Submit an unpaid leave request for my holiday",
    "I need sick leave today",
    "Je veux poser un congé",
    "Je voudrais poser des congés du 3 au 7 mars",
    "Faites une demande de congé du 2031-07-14 au 2031-07-25",
    "Réservez mes vacances du 10 au 14 août",
    "Je souhaite prendre un jour de repos demain",
    "Je prends quelques jours, posez-les",
    "Je demande un congé sans solde",
    "Enregistrez mon absence pour maladie aujourd'hui",
)
