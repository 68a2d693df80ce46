"""What a person gives when confirming an action."""

from typing import Any
from uuid import UUID, uuid4

from django import forms
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from flowx_django import repair, reports
from flowx_django.admin.actions import declared_signals
from flowx_django.exceptions import InvalidArguments
from flowx_django.models import FlowInstance
from flowx_django.repair.actions import MAX_REASON


class ReasonForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"),
        max_length=MAX_REASON,
        help_text=_("Recorded with your name, for everyone who can view flows. Put no secret in it."),
        widget=forms.Textarea({"rows": 2}),
    )


class ActionForm(ReasonForm):
    seen = forms.CharField(widget=forms.HiddenInput)
    field_order = ["result", "position", "signal", "payload"]

    def __init__(self, data: Any, instance: FlowInstance, detail: reports.Detail) -> None:
        super().__init__(data, initial={"seen": detail.revision})
        self.instance = instance
        self.adapt(detail)

    def adapt(self, detail: reports.Detail) -> None:
        """Fit the fields to this instance."""


class HappenedForm(ActionForm):
    result = forms.CharField(label=_("Result"), widget=forms.Textarea({"rows": 2, "class": "code"}))

    def adapt(self, detail: reports.Detail) -> None:
        asked = detail.question
        if asked is None or not asked.takes_result:
            del self.fields["result"]
            return
        self.fields["result"].help_text = format_html(
            gettext(
                "What {name} would have returned, as plain text or JSON. Its undo and later steps receive it. {shape}"
            ),
            name=asked.name,
            shape=format_html(gettext("It must be <code>{}</code>."), asked.result_type)
            if asked.result_type
            else gettext("Its type isn't declared, so anything is accepted. For nothing, type null."),
        )

    def clean_result(self) -> Any:
        asked = repair.question(self.instance, reports.Journal(self.instance).trusted)
        try:
            return reports.parse_result(asked, self.cleaned_data["result"]) if asked else None
        except InvalidArguments as error:
            raise forms.ValidationError(str(error)) from None


class MarkCompensatedForm(ActionForm):
    position = forms.TypedChoiceField(label=_("Undo"), coerce=int, empty_value=None, required=False)

    def adapt(self, detail: reports.Detail) -> None:
        undos = reports.preview("mark_compensated", self.instance, detail).undos
        if len(undos) < 2:
            del self.fields["position"]
            return
        choices = [(debt.position, f"{debt.undo or debt.step} ({debt.step}, #{debt.position})") for debt in undos]
        self.fields["position"].choices = [("", gettext("All that failed")), *choices]  # type: ignore[attr-defined]


class SignalForm(ActionForm):
    signal = forms.ChoiceField(label=_("Signal"))
    payload = forms.CharField(
        label=_("Payload"),
        required=False,
        help_text=_("Plain text or JSON. Leave it empty for none."),
        widget=forms.Textarea({"rows": 2, "class": "code"}),
    )
    # One for each time that the form is shown, so that a second submission is dropped.
    key = forms.CharField(widget=forms.HiddenInput, max_length=64, initial=lambda: f"admin:{uuid4().hex}")

    def adapt(self, detail: reports.Detail) -> None:
        awaited = [name for wait in detail.waits for name in wait.signals]
        names = dict.fromkeys([*awaited, *declared_signals(self.instance)])
        self.fields["signal"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]

    def clean_payload(self) -> Any:
        try:
            return reports.parse_value(self.cleaned_data["payload"], Any, "payload")
        except InvalidArguments as error:
            raise forms.ValidationError(str(error)) from None


FORMS = {"happened": HappenedForm, "mark_compensated": MarkCompensatedForm, "signal": SignalForm}


class BulkForm(ReasonForm):
    # One field, because Django limits how many a request may have.
    chosen = forms.CharField(widget=forms.HiddenInput)
    field_order = ["verdict"]

    @staticmethod
    def pack(instances: list[FlowInstance]) -> str:
        return " ".join(f"{instance.pk.hex}:{instance.revision}" for instance in instances)

    def clean_chosen(self) -> dict[UUID, str]:
        """Each instance with the revision that the confirmation showed."""
        try:
            return {UUID(pk): seen for pk, seen in (item.split(":") for item in self.cleaned_data["chosen"].split())}
        except ValueError:
            raise forms.ValidationError(gettext("The selection is damaged. Go back and select again.")) from None


class BulkResolveForm(BulkForm):
    verdict = forms.ChoiceField(
        label=_("Answer"),
        widget=forms.RadioSelect,
        choices=[
            ("not_happened", _("None of them happened: run each again.")),
            ("happened", _("All of them happened: go on. A step that returns a result is skipped.")),
        ],
    )
