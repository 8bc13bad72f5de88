"""Every sentence that the core says to a customer, in English and French."""

from deskhand.state.language import Language

SENTENCES: dict[str, tuple[str, str]] = {
    # Error codes
    "SCHEMA_VALIDATION_FAILED": (
        "Some details of the request are missing or not valid.",
        "Certains détails de la demande sont manquants ou incorrects.",
    ),
    "FUNCTION_NOT_FOUND": ("That action is not available.", "Cette action n’est pas disponible."),
    "EXECUTION_TIMEOUT": (
        "The service took too long to answer. Please try again.",
        "Le service a mis trop de temps à répondre. Merci de réessayer.",
    ),
    "RATE_LIMIT_EXCEEDED": (
        "That was asked too many times in a minute. Please wait a moment.",
        "Cette demande a été faite trop de fois en une minute. Merci de patienter un instant.",
    ),
    "INVALID_PARAMETERS": (
        "The request cannot be carried out with these details.",
        "La demande ne peut pas aboutir avec ces informations.",
    ),
    "POTENTIAL_INFINITE_LOOP": (
        "I was repeating the same step, so I stopped.",
        "Je répétais la même étape, je me suis donc arrêté.",
    ),
    "AUTHENTICATION_FAILED": (
        "I am not allowed to do that.",
        "Je n’ai pas l’autorisation de le faire.",
    ),
    # Results
    "tool_failed": (
        "The service did not answer properly. Please try again later.",
        "Le service n’a pas répondu correctement. Merci de réessayer plus tard.",
    ),
    "interrupted": (
        "This request was interrupted before it started.",
        "Cette demande a été interrompue avant de commencer.",
    ),
    "changed": (
        "The details have changed since it was approved. Please ask again.",
        "Les détails ont changé depuis la validation. Merci de refaire la demande.",
    ),
    "needs_staff": (
        "It now needs our team’s approval. Please ask again.",
        "Il faut désormais l’accord de notre équipe. Merci de refaire la demande.",
    ),
    "did_not_happen": ("We checked, and it did not go through.", "Après vérification, l’opération n’a pas abouti."),
    "nothing_found": (
        "The documents have nothing on this.",
        "Les documents ne disent rien à ce sujet.",
    ),
    # Approvals
    "related_ran": ("already ran on {day}: {what}", "déjà effectué le {day} : {what}"),
    "related_waits": ("also waiting: {what}", "également en attente : {what}"),
    "related_in_doubt": ("may already have gone through: {what}", "peut-être déjà effectué : {what}"),
    "under_way": ("This is already under way: {what}.", "C’est déjà en cours : {what}."),
    "too_late": (
        "This was interrupted, and it is now too late to send it, so it was not done: {what}. Please ask again.",
        "L’opération a été interrompue et il est trop tard pour l’envoyer, elle n’a donc pas été effectuée : {what}. "
        "Merci de refaire la demande.",
    ),
    "confirm": ("Please confirm: {what}.", "Merci de confirmer : {what}."),
    "yes_or_no": ("Answer yes or no.", "Répondez par oui ou par non."),
    "with_staff": (
        "Waiting for our team’s approval: {what}.",
        "En attente de l’accord de notre équipe : {what}.",
    ),
    # Outcomes, by ledger status
    "succeeded": ("Done: {what}.", "C’est fait : {what}."),
    "failed": ("Not done: {what}.", "Non effectué : {what}."),
    "unknown": (
        "We are checking whether this went through: {what}. Please do not ask for it again.",
        "Nous vérifions si cette opération a abouti : {what}. Merci de ne pas la redemander.",
    ),
    "rejected": ("Declined, so not done: {what}.", "Refusé, donc non effectué : {what}."),
    "expired": (
        "The request expired before it was approved, so it was not done: {what}.",
        "La demande a expiré avant d’être validée, elle n’a donc pas été effectuée : {what}.",
    ),
    "withdrawn": (
        "Withdrawn: {what}.",
        "Demande retirée : {what}.",
    ),
    "replaced": (
        "Withdrawn, as the request has changed: {what}.",
        "Demande retirée, car elle a été modifiée : {what}.",
    ),
    "reason": ("Reason: {reason}", "Motif : {reason}"),
    # Turns
    "handed_off": (
        "I have passed this conversation to our team. A person will answer you here.",
        "J’ai transmis cette conversation à notre équipe. Une personne vous répondra ici.",
    ),
    "with_a_person": (
        "Our team has your message, and a person will answer you here.",
        "Notre équipe a votre message, et une personne vous répondra ici.",
    ),
    "handed_back": (
        "You are talking to the assistant again. How can I help?",
        "Vous parlez de nouveau à l’assistant. Comment puis-je vous aider ?",
    ),
    "unsure": (
        "I could not find a source for the answer.",
        "Je n’ai pas trouvé de source pour répondre.",
    ),
    "quoted": ("From {source} [1]:\n\n{passage}", "D’après {source} [1] :\n\n{passage}"),
    "empty_reply": (
        "I have no answer to that. Could you put it another way?",
        "Je n’ai pas de réponse. Pouvez-vous reformuler ?",
    ),
    "max_iterations_reached": (
        "I could not finish this in the steps I am allowed. Please ask for one thing at a time.",
        "Je n’ai pas pu terminer dans le nombre d’étapes permis. Merci de demander une chose à la fois.",
    ),
    "cannot_answer": ("I cannot answer right now.", "Je ne peux pas répondre pour le moment."),
    "cut_off": (
        "My answer was cut short. Please ask me to go on.",
        "Ma réponse a été coupée. Demandez-moi de continuer.",
    ),
    "nothing_done": (
        "I have not done that, and nothing has been changed.",
        "Je ne l’ai pas fait, et rien n’a été modifié.",
    ),
    "no_attachments": (
        "I cannot read attachments. Please describe it in words.",
        "Je ne peux pas lire les pièces jointes. Merci d’en décrire le contenu.",
    ),
    "filtered": (
        "I cannot answer that message. Please put it another way.",
        "Je ne peux pas répondre à ce message. Merci de le reformuler.",
    ),
    "nothing_waits": ("No request is waiting.", "Aucune demande n’est en attente."),
    "offer_person": ("Would you like to talk to a person?", "Souhaitez-vous parler à une personne ?"),
    # Rehearsals
    "rehearsal": (
        "(This is a rehearsal: nothing was stored or sent.)",
        "(Ceci est une répétition : rien n’a été enregistré ni envoyé.)",
    ),
    "rehearsed": ("Not sent, as this is a rehearsal: {what}.", "Non envoyé, car c’est une répétition : {what}."),
}


def say(key: str, language: Language, **values: object) -> str:
    english, french = SENTENCES[key]
    return (french if language == "fr" else english).format(**values)
