package com.example.tienda.producto;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import java.math.BigDecimal;

@Entity
public class Producto {
  @Id @GeneratedValue private Long id;
  private String nombre;
  private BigDecimal precio;

  protected Producto() {}

  public Producto(String nombre, BigDecimal precio) {
    this.nombre = nombre;
    this.precio = precio;
  }

  public Long getId() {
    return id;
  }

  public String getNombre() {
    return nombre;
  }

  public BigDecimal getPrecio() {
    return precio;
  }
}
