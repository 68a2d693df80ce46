from rest_framework import serializers

from example_project.booking.commands import BookSeat
from flowx_django.commands.views import CommandView


class BookSeatSerializer(serializers.Serializer):
    customer = serializers.HiddenField(default=serializers.CurrentUserDefault())
    show = serializers.CharField(max_length=40)
    seat = serializers.CharField(max_length=8)
    card = serializers.CharField(default="good", write_only=True)


class BookSeatView(CommandView):
    command_class = BookSeat
    serializer_class = BookSeatSerializer
    success_status = 201
